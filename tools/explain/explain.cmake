include(${PROJECT_SOURCE_DIR}/cmake/embed.cmake)
find_package(ZLIB REQUIRED)
target_link_libraries(graft_command PRIVATE ZLIB::ZLIB)

set(page ${CMAKE_CURRENT_LIST_DIR}/page)
graft_embed(graft_command ExplainHtml ${page}/page.html)
graft_embed(graft_command ExplainStyle ${page}/page.css)

# As it loads, each script uses only the ones before it.
set(scripts dom model layout scene picture listing tables inspector passes main)
list(TRANSFORM scripts REPLACE ".+" "${page}/\\0.js")
graft_embed(graft_command ExplainScript ${scripts})
