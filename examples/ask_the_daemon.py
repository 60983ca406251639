"""Asks the running Worldbridge for its status, with nothing but the standard library."""

import json
import os
import socket

with socket.socket(socket.AF_UNIX) as connection:
    connection.connect(f"{os.environ['XDG_RUNTIME_DIR']}/worldbridge/control.sock")
    connection.sendall(b'{"command": "status"}\n')
    status = json.loads(connection.makefile().readline())

print("headset:", status["headset"])
for world in status["worlds"]:
    print(f"{world['name']}: {world['state']}, {world['entities']} entities")
