"""The classes of the surrogate's results, which the disk cache may instantiate."""

from posterm.engine.stats.regression.polynomial import NestedPolynomial, Polynomial
from posterm.engine.stats.surrogate.coordinate import Coordinate
from posterm.engine.stats.surrogate.curve import ProfileCurve
from posterm.engine.stats.surrogate.failure import Failure, Rejection
from posterm.engine.stats.surrogate.mode import Mode
from posterm.engine.stats.surrogate.model import Surrogate
from posterm.engine.stats.surrogate.plane import ModePlane, ProfilePlane
from posterm.engine.stats.surrogate.plane_grid import PlaneGrid
from posterm.engine.stats.surrogate.region import Edges, SampledRegion
from posterm.engine.stats.surrogate.residuals import ResidualTrend
from posterm.engine.stats.surrogate.scaling import Scaling

RECORD_CLASSES = (
    *(Polynomial, NestedPolynomial, Scaling, Edges, SampledRegion, ResidualTrend, Mode, Surrogate),
    *(Failure, Rejection, Coordinate, ProfileCurve, PlaneGrid, ModePlane, ProfilePlane),
)
