"""What the generators of random programs share."""

import random

KERNELS = "abcd"


class Choices:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.functions = 0

    def pick(self, *options):
        choice = self.random.choice(options)
        return choice() if callable(choice) else choice

    def constant(self):
        return str(self.random.choice([1, 2, 8, 16, 64, 128, 256, 320, 512]))

    def sizes(self):
        """The ways to write a size that all languages have."""
        return [*[self.constant, self.place] * 3, lambda: f"{self.pick('x', 'y', 'n')} * 2"]

    def comparison(self):
        return self.pick(
            "input()",
            "mode",
            lambda: f"mode == {self.random.randrange(3)}",
            lambda: f"{self.place()} {self.pick('>', '==', '<=', '!=')} {self.constant()}",
        )
