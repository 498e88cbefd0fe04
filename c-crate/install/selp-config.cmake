# selp::selp is the library with its headers. selp::cuh is selp.cuh alone, which links nothing.
if(NOT TARGET selp::selp)
    get_filename_component(_selp_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
    add_library(selp::selp SHARED IMPORTED)
    add_library(selp::cuh INTERFACE IMPORTED)
    set_target_properties(selp::selp selp::cuh PROPERTIES
        INTERFACE_INCLUDE_DIRECTORIES "${_selp_prefix}/include")
    set_target_properties(selp::selp PROPERTIES
        IMPORTED_LOCATION "${_selp_prefix}/lib/libselp.so.0" IMPORTED_SONAME libselp.so.0)
    unset(_selp_prefix)
endif()
