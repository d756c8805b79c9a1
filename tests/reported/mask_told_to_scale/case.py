"""A correct net with masks of 0, 1 and an ignored 255. Scaled, each label would be 0."""

import json

from tests.situations import netbrew_says

status, said = netbrew_says("check", "net.prototxt", "--json")
warnings = [each for each in json.loads(said)["problems"] if each["severity"] != "note"]
assert not warnings, warnings
