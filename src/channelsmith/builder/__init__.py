"""Making packages: staging a job, running the engine, and normalising what comes out."""

DEFAULT_ENGINE = "conda-build"
ENGINES = (DEFAULT_ENGINE, "boa", "rattler-build")
