# Fails if LIBRARY gives other programs any name but its own, or names the driver for the loader.
execute_process(COMMAND ${NM} --dynamic --format=posix ${LIBRARY} OUTPUT_VARIABLE symbols
    COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "[^\n]+" symbols "${symbols}")
list(FILTER symbols INCLUDE REGEX "^cu[A-Z]|^[^ ]+ [^Uwv]")
if(NOT "${symbols}" MATCHES "selp_eval T")
    message(FATAL_ERROR "${LIBRARY} does not export selp_eval")
endif()
list(FILTER symbols EXCLUDE REGEX "^selp_")
if(symbols)
    message(FATAL_ERROR "${LIBRARY} has foreign symbols: ${symbols}")
endif()
