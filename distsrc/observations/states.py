"""What can be known of a node, and the words that people use for it."""

# A HEALTHY node is not infected now, but may have recovered. A SUSCEPTIBLE one never was infected.
HEALTHY, INFECTED, RECOVERED, SUSCEPTIBLE = range(4)

# In lower case.
STATE_WORDS = {
    **dict.fromkeys(["i", "infected", "infectious", "infective", "positive"], INFECTED),
    **dict.fromkeys(["r", "recovered", "removed"], RECOVERED),
    **dict.fromkeys(["s", "susceptible"], SUSCEPTIBLE),
    **dict.fromkeys(["healthy", "negative"], HEALTHY),
}
# Answers to the question "is it infected?"
ANSWER_WORDS = {
    **dict.fromkeys(["1", "yes", "y", "true"], INFECTED),
    **dict.fromkeys(["0", "no", "n", "false"], HEALTHY),
}
