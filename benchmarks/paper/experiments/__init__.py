"""The four experiments, each as a series of jobs."""
