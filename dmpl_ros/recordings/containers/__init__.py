"""The three bag formats, read front to back so that a file with no index or no end still gives its start.

rosbags decodes the messages, but its readers refuse such files, and unpack chunks of any size. The mcap
library and SQLite stop at the first damage: of files with 4 kB garbled they gave as little as half of the
messages that these readers do, and of files that were cut off a tenth to a half fewer.
"""
