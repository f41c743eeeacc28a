from lalo.methods.result import Labelling

__all__ = ["Labelling"]
