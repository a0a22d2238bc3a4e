"""Write parameters.md and cli.md from the declarations in the code: `python docs/generate.py`."""

from argparse import SUPPRESS, Action
from pathlib import Path

from dmpl_ros.cli.main import COMMANDS, command_parser
from dmpl_ros.features.registry import feature_set
from dmpl_ros.settings.nodes import NODE_SETTINGS, FileSettings, TopicSettings
from dmpl_ros.settings.schema import declarations

NOTICE = "`python docs/generate.py` writes this page from the code."


def table(heads, rows):
    lines = [heads, ["---"] * len(heads), *rows]
    return "\n".join(
        "| " + " | ".join(str(cell).replace("|", "\\|") for cell in line) + " |" for line in lines
    )


def shown(value):
    if value in (None, "", ()):
        return "unset"
    if isinstance(value, tuple):
        return f"`{list(value)}`"
    return (
        f"`{value:g}`"
        if isinstance(value, float)
        else f"`{str(value).lower() if isinstance(value, bool) else value}`"
    )


def settings_table(*groups):
    rows = [
        (f"`{each.name}`", shown(each.default), each.unit, each.allowed, each.help)
        for group in groups
        for each in declarations(group)
    ]
    return table(["Name", "Default", "Unit", "Range", "Meaning"], rows)


def parameters_page():
    own_defaults = [
        (f"`{name}`", ", ".join(f"`{key}` {shown(value)}" for key, value in defaults.items()))
        for name in ("route", "lidar", "lane")
        if (defaults := feature_set(name).controller_defaults)
    ]
    parts = [
        "# Parameters",
        "Each of these is a ROS parameter, and an argument of the launch files that start its node."
        f" [Nodes and topics](nodes.md#parameter-files) says how files and arguments combine. {NOTICE}",
        "## Every node",
        settings_table(FileSettings),
        *(
            part
            for node, groups in NODE_SETTINGS.items()
            for part in (f"## `{node}`", settings_table(*groups))
        ),
        "## Defaults that a feature set brings",
        "These replace `controller_node`'s defaults for a model with those features.",
        table(["Features", "Defaults"], own_defaults),
        "## Topics",
        "These are launch arguments, or entries in the `topics` section of a parameter file.",
        settings_table(TopicSettings),
    ]
    return "\n\n".join(parts) + "\n"


def argument_row(action: Action):
    value = "|".join(map(str, action.choices)) if action.choices else action.metavar or action.dest.upper()
    value = " ".join(value) if isinstance(value, tuple) else value
    value += "..." if action.nargs in ("+", "*", "...") else ""
    words = [", ".join(action.option_strings), "" if action.nargs == 0 else value]
    return f"`{' '.join(filter(None, words))}`", (action.help or "") % vars(action)


def cli_page():
    parts = [
        "# The `dmpl` command",
        "A command that refuses its input says why and exits with status 2. In a colcon install, run it as"
        f" `ros2 run dmpl_ros dmpl`. {NOTICE}",
    ]
    for name, summary in COMMANDS.items():
        parser = command_parser(name)
        # argparse's own help is laid out differently in each Python version.
        rows = [
            argument_row(each) for each in parser._actions if each.dest != "help" and each.help != SUPPRESS
        ]
        parts += [
            f"## `dmpl {name}`",
            " ".join(filter(None, [summary, parser.epilog])),
            table(["Argument", "Meaning"], rows),
        ]
    return "\n\n".join(parts) + "\n"


PAGES = {"parameters.md": parameters_page, "cli.md": cli_page}

if __name__ == "__main__":
    for file, write in PAGES.items():
        Path(__file__).with_name(file).write_text(write())
