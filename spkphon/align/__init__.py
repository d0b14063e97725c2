"""Segmentation: HMM alignment, DTW and voice detection."""
