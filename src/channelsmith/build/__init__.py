"""Making packages: staging a job, running the engine, and normalising what comes out."""
