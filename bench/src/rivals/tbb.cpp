// A wavefront of empty nodes as a oneTBB flow graph, with the lightweight policy that is meant for small bodies.
// It builds the graph and runs it twice, and prints the milliseconds that each of the three took.
// Usage: tbb SIDE THREADS

#include <oneapi/tbb/flow_graph.h>
#include <oneapi/tbb/global_control.h>

#include <chrono>
#include <deque>
#include <iostream>
#include <string>

namespace flow = oneapi::tbb::flow;
using Node = flow::continue_node<flow::continue_msg, flow::lightweight>;
using Clock = std::chrono::steady_clock;
using Milliseconds = std::chrono::duration<double, std::milli>;

int main(int, char** arguments) {
    const std::size_t side = std::stoul(arguments[1]);
    const oneapi::tbb::global_control threads(oneapi::tbb::global_control::max_allowed_parallelism,
                                              std::stoul(arguments[2]));

    auto started = Clock::now();
    flow::graph graph;
    std::deque<Node> cells;
    for (std::size_t cell = 0; cell < side * side; ++cell) {
        cells.emplace_back(graph, [](const flow::continue_msg&) noexcept {});
        if (cell >= side) flow::make_edge(cells[cell - side], cells.back());
        if (cell % side > 0) flow::make_edge(cells[cell - 1], cells.back());
    }
    int finished = 0;
    Node last(graph, [&](const flow::continue_msg&) noexcept { ++finished; });
    flow::make_edge(cells.back(), last);
    std::cout << Milliseconds(Clock::now() - started).count() << std::endl;

    for (int run = 0; run < 2; ++run) {
        started = Clock::now();
        cells.front().try_put(flow::continue_msg());
        graph.wait_for_all();
        std::cout << Milliseconds(Clock::now() - started).count() << std::endl;
    }
    return finished == 2 ? 0 : 1;
}
