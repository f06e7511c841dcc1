# cmake -DOUTPUT=file -Dstyle=files -Dscripts=files -Dd3=files -Dd3_licence=files -P embed.cmake
# defines the texts of assets.hpp, each as its files joined.
set(source "#include \"analysis/html/assets.hpp\"\n")
foreach(name style scripts d3 d3_licence)
  string(APPEND source "const char mpitally::analysis::assets::${name}[] = R\"embedded(")
  foreach(file IN LISTS ${name})
    file(READ "${file}" text)
    string(APPEND source "${text}\n")
  endforeach()
  string(APPEND source ")embedded\";\n")
endforeach()
file(WRITE "${OUTPUT}" "${source}")
