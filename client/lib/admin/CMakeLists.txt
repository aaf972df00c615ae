target_sources(gpud_client PRIVATE daemon.c node.c)
