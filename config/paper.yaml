# The paper's controller: 37 steering sequences of 0.8 s, with a new turn rate from +-100 deg/s every 0.4 s.
# Each is tried at every taught speed, and the first action of the best is taken. There is no acceleration
# limit, so this is for simulation and study.
controller_node:
  ros__parameters:
    rollouts: 37
    horizon: 0.8
    step: 0.1
    random_share: 1.0
    random_hold: 0.4
    random_speed: false
    snippet_share: 0.0
    max_turn_rate: 1.7453292519943295
    demonstrated_limits: false
    update: best
    discount: 1.0
    state_factor: 0.0
    idle_cost: 0.0
    latency: 0.0
