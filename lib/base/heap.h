/*
 * First touches of small pages are a third of a large snapshot's time, and a huge page costs about
 * as much as sixty of them. But it can cost milliseconds if the kernel has to compact memory for
 * it, or a hypervisor has taken the memory back, so a small run does without.
 */
#pragma once

/* Call once, at start-up: after its first few hundred kilobytes, malloc hands out huge pages. */
void heap_prefer_huge_pages(void);
