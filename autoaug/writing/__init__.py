"""Getting text from generative models, on this machine or on the user's server, and never twice."""
