"""Published variants of twin SVR, declared as a user's own model would be, with a solver."""

from convexreg.variants.epsilon_tsvr import EpsilonTSVR
from convexreg.variants.least_squares_tsvr import LeastSquaresTSVR
from convexreg.variants.nu_tsvr import NuTSVR

__all__ = ["EpsilonTSVR", "LeastSquaresTSVR", "NuTSVR"]
