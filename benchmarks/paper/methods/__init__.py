"""The methods that are compared, each behind `base.Method`."""
