"""Networks and layers that several trainers use. Importing them needs none of the servers' packages."""
