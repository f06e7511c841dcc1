mpitally_add_part(sampling FOLDERS . USES mpitally_symbols)
