"""The Studio: the whole job in a browser. Its pages can do only what the public API lets their key do."""
