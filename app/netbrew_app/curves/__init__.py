"""Loss and accuracy curves of the runs that are shown."""
