"""The command line: the only part of channelsmith that prints or exits."""
