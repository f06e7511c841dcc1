mpitally_add_part(symbols FOLDERS . USES mpitally_base PkgConfig::LIBDW Boost::headers)
