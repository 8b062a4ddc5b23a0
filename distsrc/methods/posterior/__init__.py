"""The source's posterior under the SIR model, by cavity equations and sampled histories."""
