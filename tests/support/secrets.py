"""Credentials of a real shape that open nothing, assembled here so that no scanner trips on the source."""

import hashlib

TOKEN = "ghp_" + hashlib.sha256(b"opens nothing").hexdigest()[:18] + "ZxCvBnMaSdFgHjKlQw"
