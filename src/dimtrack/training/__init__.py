"""DataModules, the LightningModule, losses and the training job."""
