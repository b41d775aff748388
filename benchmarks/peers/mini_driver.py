"""Run by mini-swe-agent's own Python: its default prompts and loop, with commands in the jail.

mini_driver.py TASK MODEL JAIL_SCRIPT REPLY_SECONDS COMMAND_SECONDS
"""

import shlex
import sys

from minisweagent.agents.default import DefaultAgent
from minisweagent.config import get_config_from_spec
from minisweagent.environments.local import LocalEnvironment
from minisweagent.models import get_model

task, model_name, jail, reply_seconds, command_seconds = sys.argv[1:]


class Jailed(LocalEnvironment):
    def execute(self, action, *args, **kwargs):
        command = shlex.join([jail, action.get("command", "")])
        return super().execute({**action, "command": command}, *args, **kwargs)


config = get_config_from_spec("mini.yaml")
config["model"]["model_kwargs"]["timeout"] = int(reply_seconds)
model = get_model(model_name, {**config["model"], "cost_tracking": "ignore_errors"})
shell = Jailed(timeout=int(command_seconds))
# The proxy holds the budget, which is the same for every tool.
ending = DefaultAgent(model, shell, **{**config["agent"], "cost_limit": 0}).run(task)
print(ending)
sys.exit(ending["exit_status"] != "Submitted")
