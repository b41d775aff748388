"""The ways in: webhooks, jobs, the command line and pages. They translate, and decide nothing."""
