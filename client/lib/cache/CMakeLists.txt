target_sources(gpud_client PRIVATE cache.c)
