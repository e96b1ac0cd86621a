#include <Kokkos_Core.hpp>
#include <cstdio>
#include <unistd.h>

int main(int argc, char **argv)
{
    Kokkos::initialize(argc, argv);
    {
        Kokkos::View<int *> field("field", 10);
        uint32_t section = 0;
        Kokkos::Profiling::createProfileSection("output", &section);
        int sum = 0;
        for (int step = 0; step < 3; step++) {
            Kokkos::Profiling::pushRegion("step");
            Kokkos::parallel_for("fill", 10, [=](int i) { field(i) = usleep(1000) + i; });
            Kokkos::parallel_reduce(
                "sum", 10, [=](int i, int &part) { part += field(i); }, sum);
            Kokkos::Profiling::popRegion();
        }
        Kokkos::Profiling::startSection(section);
        Kokkos::parallel_scan("scan", 10, [=](int i, int &part, bool) { part += i; });
        Kokkos::Profiling::stopSection(section);
        printf("%d\n", sum);
    }
    Kokkos::finalize();
}
