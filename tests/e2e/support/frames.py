"""Talks to a daemon without the shim."""

import socket
import struct

LINK, HEADER = 1, "<4sHHQ"


def connect(ours, data=b""):
    client = socket.socket(socket.AF_UNIX)
    client.connect(ours.daemon.settings["SOCKET"])
    client.sendall(data)
    return client


def first_frame(sent):
    return sent[:struct.calcsize(HEADER) + struct.unpack_from(HEADER, sent)[3]]
