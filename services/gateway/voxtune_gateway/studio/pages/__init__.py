"""One module for each part of the path, with its pages and what their forms do."""
