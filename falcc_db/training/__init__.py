"""The offline phase: pool, proxies, regions and the model map."""
