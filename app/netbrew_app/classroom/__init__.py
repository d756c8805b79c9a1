"""Instructions, lessons, packing, reports and hand-ins."""
