"""The one version number of the publisher, the server and the plugin."""

__version__ = "0.1.0"
