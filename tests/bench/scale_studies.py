"""The studies of scale, which compare Crocket with itself."""

from bench import scale_capacity, scale_growth, scale_routes
from bench.scale import Study

GROWTH = ("Growth", "Target")

STUDIES = (
    Study("growth", ("Broker, ms of CPU", "Smaller", "Tenfold", *GROWTH), scale_growth.measure),
    Study("many-topics", ("", "Crocket", "Target"), scale_capacity.measure_creation),
    Study(
        "loops",
        ("Thousands of messages a second", "One loop", "Two loops", "Gain", "Target"),
        scale_capacity.measure_loops,
    ),
    Study(
        "broker-groups",
        ("Four masters with a slave each", "Messages", "Target"),
        scale_capacity.measure_groups,
    ),
    Study(
        "routes",
        ("NameServer, ms of CPU", "100 brokers", "1,000 brokers", *GROWTH),
        scale_routes.measure,
    ),
)
