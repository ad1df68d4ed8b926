"""What the worker's tests hold in the child."""


class Subject:
    def apply(self, function, *arguments):
        return function(*arguments)

    def fail(self, error):
        raise error
