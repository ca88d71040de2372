"""Makes packages: writes a job's recipe for the engine, runs the engine, and normalises its output."""

DEFAULT_ENGINE = "conda-build"
ENGINES = (DEFAULT_ENGINE, "boa", "rattler-build")
