pkg_check_modules(SODIUM REQUIRED IMPORTED_TARGET GLOBAL libsodium)
gpud_add_layer(gpud_supervisor_core
  SOURCES admission.c backoff.c clients.c context_process.c context_user.c devices.c discovery.c
    exit_reasons.c handover.c holders.c lifeline.c placement.c profiles.c queue_budget.c records.c
    shares.c shutdown.c standby.c succession.c supervisor.c timeslice.c usage.c users.c
  USES gpud_config gpud_supervisor_child
  LIBRARIES PkgConfig::SODIUM)
