"""Ethereum devnets: clients, genesis, keys, tools and args files."""
