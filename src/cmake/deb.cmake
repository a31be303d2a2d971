# Has CPack make one Debian package of all that is installed.

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_NAME libcopool-dev)
set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
set(CPACK_PACKAGE_CONTACT copool CACHE STRING "The Maintainer field of the Debian package")

# dpkg-shlibdeps adds what the command and shared libraries need to run.
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ${BUILD_SHARED_LIBS})
get_property(users_need GLOBAL PROPERTY copool_users_need)
set(packages "")
foreach(name IN LISTS users_need)
  copool_describe_dependency(${name})
  list(APPEND packages ${dependency_PACKAGE})
endforeach()
list(REMOVE_DUPLICATES packages)
list(JOIN packages ", " CPACK_DEBIAN_PACKAGE_DEPENDS)

include(CPack)
