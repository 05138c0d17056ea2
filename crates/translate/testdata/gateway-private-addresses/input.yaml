class: {gateway: {clientAddress: null}}
routes:
- {hosts: [shop.test], access: {allowFrom: [192.0.2.0/24, 172.0.0.0/8]}}
