# Run by CPack before it packs: puts the Python package where Debian's Python looks.
if(CPACK_GENERATOR STREQUAL DEB)
  set(folder "${CPACK_TEMPORARY_DIRECTORY}${CPACK_PACKAGING_INSTALL_PREFIX}/lib/python3/dist-packages")
  file(MAKE_DIRECTORY "${folder}")
  file(CREATE_LINK ../../python/mpitally "${folder}/mpitally" SYMBOLIC)
endif()
