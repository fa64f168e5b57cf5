from .method import GraphLoRA as GraphLoRA
from .method import GraphLoRAParams as GraphLoRAParams
from .transfer import GraphLoRATransfer as GraphLoRATransfer
from .transfer import TransferParams as TransferParams
