# Part of libsojourn itself, so that it needs no flags of its own and can look at the open regions.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(sojourn_mfm OBJECT ${sources})
set_target_properties(sojourn_mfm PROPERTIES C_VISIBILITY_PRESET hidden)
target_include_directories(sojourn_mfm PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_compile_options(sojourn_mfm PRIVATE -fno-plt)
sojourn_sees(sojourn_mfm base linux model analysis pmu render runtime segment)
target_sources(sojourn PRIVATE $<TARGET_OBJECTS:sojourn_mfm>)
install(FILES ${PROJECT_SOURCE_DIR}/include/mfm_timer.h TYPE INCLUDE)
