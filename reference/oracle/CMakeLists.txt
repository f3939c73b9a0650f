warpmark_library(oracle SOURCES forecaster.cpp layer.cpp operations.cpp stack.cpp PRIVATE Eigen3::Eigen)
