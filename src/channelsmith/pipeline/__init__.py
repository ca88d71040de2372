"""The main job, on this machine or on a cluster: build, audit, stage, test and promote."""
