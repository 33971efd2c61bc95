"""The one version number of the publisher, the server and the plugin."""

__version__ = "0.3.0"
