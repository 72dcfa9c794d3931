graft_library(graft_rewrite *.cc */*.cc lowerings/*/*.cc)
target_link_libraries(graft_rewrite PUBLIC graft_ir PRIVATE graft_formats)
graft_optimise_for_size(lowerings/*.cc lowerings/*/*.cc rules/*.cc testing/*.cc)
