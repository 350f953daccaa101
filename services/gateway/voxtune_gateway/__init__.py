"""The public API over HTTP. It keeps nothing, and makes every call with its caller's key."""
